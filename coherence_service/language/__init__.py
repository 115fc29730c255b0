"""The `.prob` language: from text to statements with exact numbers, and back."""

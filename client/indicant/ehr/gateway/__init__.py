"""The client behind a server: DiagnosisService over gRPC, and CDS Hooks over HTTP."""

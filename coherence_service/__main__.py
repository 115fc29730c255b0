"""`python -m coherence_service` serves the coherence service."""

from coherence_service.servicer import SERVICE
from service_runtime.server import main

if __name__ == "__main__":
    main(SERVICE, default_port=50052)

"""`python -m evidence_service` serves the evidence service."""

from evidence_service.servicer import SERVICE
from service_runtime.server import main

if __name__ == "__main__":
    main(SERVICE, default_port=50051)

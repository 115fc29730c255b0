"""How a request reaches a service: in this process, or over gRPC."""

from indicant.transport.credentials import Credentials
from indicant.transport.services import Services, awaitable

__all__ = ["Credentials", "Services", "awaitable"]

"""Each error's status and the check of a token, for HTTP and gRPC alike."""

import hmac

import grpc

from codriver import errors

STATUSES: dict[type[errors.CodriverError], tuple[int, grpc.StatusCode]] = {
    errors.BadInput: (400, grpc.StatusCode.INVALID_ARGUMENT),
    errors.Unauthorized: (401, grpc.StatusCode.UNAUTHENTICATED),
    errors.Forbidden: (403, grpc.StatusCode.PERMISSION_DENIED),
    errors.NotFound: (404, grpc.StatusCode.NOT_FOUND),
    errors.OutOfOrder: (409, grpc.StatusCode.FAILED_PRECONDITION),
    errors.TooLarge: (413, grpc.StatusCode.INVALID_ARGUMENT),
    errors.Overloaded: (429, grpc.StatusCode.RESOURCE_EXHAUSTED),
    errors.Unavailable: (503, grpc.StatusCode.UNAVAILABLE),
    errors.Expired: (504, grpc.StatusCode.DEADLINE_EXCEEDED),
}


def statuses_of(error: errors.CodriverError) -> tuple[int, grpc.StatusCode]:
    found = (STATUSES[kind] for kind in type(error).__mro__ if kind in STATUSES)
    return next(found, (500, grpc.StatusCode.INTERNAL))


def authorize(header: str, token: str) -> None:
    scheme, _, given = header.partition(" ")
    matches = hmac.compare_digest(given.strip().encode(), token.encode())
    if scheme.lower() != "bearer" or not matches:
        raise errors.Unauthorized("authorization: send the right token, as 'Bearer TOKEN'")

"""What a failed request to an object store means, and what the user can do about it.

A verdict rests on the HTTP status and the store's error code. The store's own words are never
passed on, since they may repeat a key or a token.
"""

import errno
import re

from botocore import exceptions as botocore
from obstore import exceptions as obstore

from tallygram.command.errors import InputError

STORE_ERRORS = (
    obstore.BaseError,
    botocore.BotoCoreError,
    botocore.ClientError,
    OSError,
    ValueError,
)
KEYS_ADVICE = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or name a profile in AWS_PROFILE"

# From the list of error codes in S3's API reference.
_PASSING = {"RequestTimeout", "SlowDown", "InternalError", "ServiceUnavailable", "OperationAborted"}
_EXPIRED = {"ExpiredToken", "TokenRefreshRequired", "InvalidToken"}
_CERTIFICATE = "the certificate of {url} is not trusted; name its authority's file in AWS_CA_BUNDLE"


class Changed(Exception):
    """Another writer came between, so the work must start again from the new state."""


class Refused(InputError):
    """The store turned a request down, and would do so again."""


class Denied(Refused):
    """The credentials lack the right. S3 says so too of a missing key that they may not list."""


class Unanswered(OSError):
    """A fault of the store or the network, which may pass."""


def explained(error: Exception, url: str, signed: bool) -> Exception:
    """The exception to raise in place of a library's."""
    status, code = _status_and_code(error)
    if code == "NoSuchBucket":
        return InputError(f"the bucket of {url} does not exist; check its name, or create it")
    raced = FileNotFoundError | obstore.PreconditionError | obstore.AlreadyExistsError
    if isinstance(error, raced):
        return Changed()
    if code in _PASSING or status in (408, 429) or status >= 500:
        return Unanswered(errno.EIO, f"the store answered {code if code in _PASSING else status}")
    if code in _EXPIRED:
        return Refused(f"the credentials for {url} have expired or are invalid; renew them")
    if code == "InvalidObjectState":
        return Refused(f"{url} is archived; restore it first, as with `aws s3api restore-object`")
    if code == "RequestTimeTooSkewed":
        return Refused(f"the store refused {url}, since this machine's clock is wrong; set it")
    denied = isinstance(error, obstore.PermissionDeniedError | obstore.UnauthenticatedError)
    if denied or status in (401, 403) or code == "AccessDenied":
        if not signed:
            return Denied(f"no credentials for {url}, which is not public; {KEYS_ADVICE}")
        return Denied(f"access to {url} is denied; check the credentials and their rights")
    if code == "InvalidCertificate":
        return InputError(_CERTIFICATE.format(url=url))
    if code or status >= 300:
        return Refused(f"the store refused {url} ({code or status}); check the region and endpoint")
    network = obstore.GenericError | botocore.ConnectionError | botocore.HTTPClientError | OSError
    if isinstance(error, network):
        return Unanswered(errno.EIO, "no answer")
    return InputError(f"cannot use {url}; check its objects' names and the store's settings")


def _status_and_code(error: Exception) -> tuple[int, str]:
    """0 and an empty text for what the error does not tell."""
    if isinstance(error, botocore.ClientError):
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        code = str(error.response.get("Error", {}).get("Code"))
        return status, code if re.fullmatch("[A-Za-z]{1,60}", code) else ""
    if isinstance(error, botocore.SSLError):
        untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error.kwargs["error"])
        return 0, "InvalidCertificate" if untrusted else ""
    # obstore's exceptions have no attributes, but end in a dump of their fields, one to a line.
    # A key is quoted in its own field there, and so cannot pass for another.
    fields = str(error).rpartition("\n\nDebug source:\n")[2]
    status = re.search(r"^ +status: (\d{3}),$", fields, re.M)
    named = (
        re.search(r'^ +body: (?:Some\(\s+)?".*?<Code>(\w{1,60})</Code>', fields, re.M)
        or re.search(r'^ +code: "(\w{1,60})",$', fields, re.M)  # of a delete, inside a 200
        or re.search(r"^ +(?:inner|error): (BareRedirect|InvalidCertificate)\b", fields, re.M)
    )
    return int(status[1]) if status else 0, named[1] if named else ""

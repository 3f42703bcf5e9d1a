"""S3's settings and credentials, found where AWS's own tools find them, and its listings."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from botocore import UNSIGNED, exceptions
from botocore.config import Config
from botocore.configprovider import ConfiguredEndpointProvider
from botocore.session import Session

from tallygram.command.errors import InputError
from tallygram.remote.faults import KEYS_ADVICE

# An endpoint and a region.
Address = tuple[str | None, str | None]


class S3Access:
    """botocore alone looks for credentials: obstore would ignore AWS_EC2_METADATA_DISABLED.

    Where there are none, requests go unsigned, which a public bucket accepts.
    """

    def __init__(self, url: str, address: Address | None = None) -> None:
        self._url = url
        with self._explaining_credentials():
            session = Session()
            self._credentials = session.get_credentials()
            profile = session.get_scoped_config()
        self.signed = self._credentials is not None
        self._endpoint = ConfiguredEndpointProvider(session.full_config, profile, "s3").provide()
        self._region = os.environ.get("AWS_REGION") or session.get_config_variable("region")
        if address:
            self._endpoint, self._region = address
        self.address: Address = self._endpoint, self._region
        self._authorities = session.get_config_variable("ca_bundle")
        config = Config(
            signature_version=None if self.signed else UNSIGNED,
            retries={"total_max_attempts": 1},  # the bucket retries
            s3={"addressing_style": "path"},  # as obstore's
        )
        try:
            self._client = session.create_client(
                "s3", self._region, endpoint_url=self._endpoint, config=config
            )
        except (ValueError, exceptions.BotoCoreError):
            raise InputError(
                f"cannot reach {url}: its endpoint or region is ill-formed; check "
                "AWS_ENDPOINT_URL, AWS_REGION and the profile"
            ) from None

    def store_options(self) -> dict[str, Any]:
        """The same settings, for obstore."""
        config = {"endpoint": self._endpoint, "region": self._region}
        client: dict[str, Any] = {"allow_http": str(self._endpoint).startswith("http:")}
        if self._authorities:
            try:
                client["root_certificate"] = Path(self._authorities).expanduser().read_bytes()
            except OSError as error:
                raise InputError(
                    f"cannot read {self._authorities}: {error.strerror}; check AWS_CA_BUNDLE, or "
                    "the profile's ca_bundle"
                ) from None
        options: dict[str, Any] = {
            "config": {name: value for name, value in config.items() if value},
            "client_options": client,
            "retry_config": {"max_retries": 3},
        }
        if self.signed:
            options["credential_provider"] = self.current_keys
        else:
            options["config"]["skip_signature"] = True
        return options

    def current_keys(self) -> dict[str, Any]:
        """The keys, renewed if they are about to expire."""
        with self._explaining_credentials():
            keys = self._credentials.get_frozen_credentials()
        return {
            "access_key_id": keys.access_key,
            "secret_access_key": keys.secret_key,
            "token": keys.token,
            "expires_at": datetime.now(UTC) + timedelta(minutes=10),
        }

    def listing(self, start: str, most: int | None = None) -> list[dict[str, Any]]:
        """The objects whose keys begin with this text.

        obstore's listing fails as a whole on one key with //, and drops a marker's final /.
        """
        pages = self._client.get_paginator("list_objects_v2").paginate(
            Bucket=self._url.removeprefix("s3://"),
            Prefix=start,
            PaginationConfig={"MaxItems": most, "PageSize": most},
        )
        return [each for page in pages for each in page.get("Contents", [])]

    @contextmanager
    def _explaining_credentials(self) -> Iterator[None]:
        try:
            yield
        except (exceptions.SSOError, exceptions.TokenRetrievalError):
            raise InputError(
                f"the SSO session for {self._url} has expired or was never begun; "
                "run `aws sso login`"
            ) from None
        except (exceptions.BotoCoreError, exceptions.ClientError) as error:
            raise InputError(
                f"no credentials for {self._url} ({type(error).__name__}); {KEYS_ADVICE}"
            ) from None

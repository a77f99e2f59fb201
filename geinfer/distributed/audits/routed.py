"""The public `audit`, which sends partitioned data to Dask."""

import functools
from collections.abc import Callable
from typing import ParamSpec

from geinfer.distributed.routing import is_partitioned
from geinfer.leakage.audit import audit as audit_in_memory
from geinfer.records.audit import Audit

_P = ParamSpec("_P")


def _routed(in_memory: Callable[_P, Audit]) -> Callable[_P, Audit]:
    @functools.wraps(in_memory)
    def either(*arguments: _P.args, **keywords: _P.kwargs) -> Audit:
        if not is_partitioned(*arguments[:2], keywords.get("train"), keywords.get("test")):
            return in_memory(*arguments, **keywords)
        import inspect

        from geinfer.distributed.audits.entry import audit_in_parts

        return audit_in_parts(**inspect.signature(in_memory).bind(*arguments, **keywords).arguments)

    return either


audit = _routed(audit_in_memory)

"""Two mends to narwhals' translation, by way of its private classes.

Column names are taken literally, where Spark would read a dot as a path and a backtick as a quote. And a long mapping,
such as a hierarchy of postcodes, crosses to Java in one piece, and not in a call for each entry. Renaming the
columns on the way in would avoid these classes, but every query in `tables/` would then have to translate each name.
"""

import json
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, Self

import narwhals.stable.v2 as nw
from narwhals._spark_like.dataframe import SparkLikeLazyFrame
from narwhals._spark_like.expr import SparkLikeExpr
from narwhals._spark_like.namespace import SparkLikeNamespace
from narwhals._utils import Implementation, Version
from narwhals.dependencies import is_pyspark_connect_dataframe
from pyspark.sql import Column, DataFrame, functions

from discreet.tables.engines.base import Frame


def col(name: str) -> Column:
    return functions.col(quoted(name))


def as_frame(rows: DataFrame) -> Frame:
    is_remote = is_pyspark_connect_dataframe(rows)
    kind = Implementation.PYSPARK_CONNECT if is_remote else Implementation.PYSPARK
    frame: Frame = nw.from_native(_QuotingFrame(rows, version=Version.V2, implementation=kind))
    return frame


def as_native(frame: Frame) -> DataFrame:
    native: DataFrame = frame.to_native()
    return native


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


_FUNCTIONS = SimpleNamespace(**{**vars(functions), "col": col})


def _array(values: Sequence[Any]) -> Column:
    kind = "string" if isinstance(values[0], str) else "bigint" if all(type(v) is int for v in values) else "double"
    return functions.from_json(functions.lit(json.dumps(list(values))), f"array<{kind}>")


class _Expr(SparkLikeExpr):
    def __narwhals_namespace__(self) -> Any:
        return _Namespace(version=self._version, implementation=self._implementation)

    def replace_strict(self, default: Any, old: Sequence[Any], new: Sequence[Any], *, return_dtype: Any) -> Self:
        mapping = functions.map_from_arrays(_array(old), _array(new))

        def look_up(expr: Any, otherwise: Any) -> Any:
            return functions.coalesce(functions.try_element_at(mapping, expr), otherwise)

        return self._with_elementwise(look_up, expression_args={"otherwise": default}).cast(return_dtype)


class _Namespace(SparkLikeNamespace):
    @property
    def _expr(self) -> type[_Expr]:
        return _Expr


class _QuotingFrame(SparkLikeLazyFrame):
    """Each method by which a name reaches Spark. `over` is no frame's method, so give it only names of our own."""

    def __narwhals_namespace__(self) -> _Namespace:
        return _Namespace(version=self._version, implementation=self._implementation)

    @property
    def _F(self) -> Any:  # noqa: N802
        return _FUNCTIONS

    @property
    def _native_rows(self) -> DataFrame:
        return self.native

    def simple_select(self, *column_names: str) -> Self:
        return self._with_native(self._native_rows.selectExpr(*map(quoted, column_names)))

    def sort(self, *by: str, descending: bool | Sequence[bool], nulls_last: bool) -> Self:
        return super().sort(*map(quoted, by), descending=descending, nulls_last=nulls_last)

    def group_by(self, keys: Sequence[Any], *, drop_null_keys: bool) -> Any:
        return super().group_by(list(map(quoted, keys)), drop_null_keys=drop_null_keys)

    def drop_nulls(self, subset: Sequence[str] | None) -> Self:
        filled = (f"{quoted(name)} is not null" for name in subset or self.columns)
        return self._with_native(self._native_rows.filter(" and ".join(filled)))

    def unique(self, subset: Sequence[str] | None, **_: Any) -> Self:
        assert subset is None, "which of several rows is kept would depend on their order"
        return self._with_native(self._native_rows.distinct())

    def join(self, other: Self, *, how: str, left_on: Sequence[str] | None, right_on: Any, suffix: str) -> Self:
        assert left_on == right_on
        added = [name for name in other.columns if name not in right_on] if how in ("inner", "left") else []
        joined = self._with_native(self._native_rows.join(other.native, list(right_on), how))
        return joined.simple_select(*self.columns, *added)

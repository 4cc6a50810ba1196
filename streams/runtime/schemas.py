"""Turns the body of an Avro, Protobuf or JSON Schema record into the JSON that the stages read."""

import json
from base64 import b64decode
from collections.abc import Callable, Iterator
from io import BytesIO
from typing import Any

import confluent_kafka.schema_registry.protobuf  # noqa: F401  it loads the well-known types
import fastavro
import msgspec
from confluent_kafka.schema_registry import SchemaRegistryClient, SchemaRegistryError
from google.protobuf import descriptor_pool, json_format, message_factory
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from httpx2 import HTTPError

from streams.runtime.errors import RegistryDown

type Reader = Callable[[bytes], bytes]

NO_SUCH_SCHEMA = 40403
PATIENCE_SECONDS = 5


class Registry:
    def __init__(self, url: str) -> None:
        self._client = SchemaRegistryClient(
            {"url": url, "timeout": PATIENCE_SECONDS, "max.retries": 0}
        )

    def reader(self, id: int) -> Reader | None:
        """None if there is no such schema. Raises `RegistryDown` if that cannot be told."""
        try:
            schema = self._client.get_schema(id)
            form = "serialized" if schema.schema_type == "PROTOBUF" else None
            if form:  # and not the text that the client now has in its cache
                self._client.clear_caches()  # type: ignore[no-untyped-call]
                schema = self._client.get_schema(id, fmt=form)
            parts = [*self._referred_to(schema, form), ("", schema.schema_str)]
        except SchemaRegistryError as error:
            if error.error_code == NO_SUCH_SCHEMA:
                return None
            raise RegistryDown(f"it answered {error.http_status_code}") from None
        except (HTTPError, ValueError, TypeError, AttributeError) as error:
            raise RegistryDown(f"no answer of a registry: {error}") from None
        if schema.schema_type == "JSON":
            return bytes
        return _protobuf(dict(parts)) if form else _avro(dict(parts))

    def _referred_to(self, schema: Any, form: str | None) -> Iterator[tuple[str, str]]:
        """By name, each after those that it refers to."""
        for own in schema.references or ():
            found = self._client.get_version(own.subject, own.version, True, form).schema
            yield from self._referred_to(found, form)
            yield own.name, found.schema_str or ""


def _avro(parts: dict[str, Any]) -> Reader:
    named: dict[str, Any] = {}
    *_, schema = (fastavro.parse_schema(json.loads(part), named) for part in parts.values())
    _check_bounded(schema, named, ())

    def read(body: bytes) -> bytes:
        value = fastavro.schemaless_reader(BytesIO(body), schema, None)
        return value.encode() if isinstance(value, str) else msgspec.json.encode(value)

    return read


def _check_bounded(schema: Any, named: dict[str, Any], within: tuple[str, ...]) -> bool:
    """Whether a value takes any bytes. Refuses a type with which a few could stop the reader."""
    if isinstance(schema, list):
        for choice in schema:
            _check_bounded(choice, named, within)
        return True
    if isinstance(schema, str):
        return _check_bounded(named[schema], named, within) if schema in named else schema != "null"
    if "fields" in schema:
        if schema["name"] in within:
            raise ValueError("a record holds its own type")
        within = (*within, schema["name"])
        sized = [_check_bounded(field["type"], named, within) for field in schema["fields"]]
        return any(sized)
    if "items" in schema and not _check_bounded(schema["items"], named, within):
        raise ValueError("an array's items take no bytes")
    if "values" in schema:
        _check_bounded(schema["values"], named, within)
    return bool(schema["type"] != "null" and schema.get("size") != 0)


def _protobuf(parts: dict[str, Any]) -> Reader:
    pool = descriptor_pool.DescriptorPool()

    def add(file: Any) -> Any:
        for name in file.dependency:
            if name not in parts:  # a well-known type, to which a registry lists no reference
                known = descriptor_pool.Default().FindFileByName(name)
                add(FileDescriptorProto.FromString(known.serialized_pb))
        return pool.AddSerializedFile(file.SerializeToString())

    for name, part in parts.items():
        file = FileDescriptorProto.FromString(b64decode(part))
        file.name = name or "record"
        described = add(file)

    def read(body: bytes) -> bytes:
        """The body begins with the message's position in its file, as Avro writes an array."""
        rest = BytesIO(body)
        depth = _number(rest)
        first, *nested = [_number(rest) for _ in range(depth)] or [0]
        kind = described.message_types_by_name[file.message_type[first].name]
        for position in nested:
            kind = kind.nested_types[position]
        message = message_factory.GetMessageClass(kind).FromString(rest.read())
        fields = json_format.MessageToDict(message, preserving_proto_field_name=True)
        return msgspec.json.encode(fields)

    return read


def _number(body: BytesIO) -> Any:
    return fastavro.schemaless_reader(body, "long", None)

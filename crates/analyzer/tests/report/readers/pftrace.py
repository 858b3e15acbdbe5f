"""Prints a Perfetto trace, as Perfetto's own message definitions read it, in JSON."""

import sys
from pathlib import Path

from google.protobuf.json_format import MessageToJson
from perfetto.protos.perfetto.trace import perfetto_trace_pb2


def main() -> None:
    contents = Path(sys.argv[1]).read_bytes()
    trace = perfetto_trace_pb2.Trace.FromString(contents)
    trace.DiscardUnknownFields()
    if trace.ByteSize() != len(contents):
        sys.exit("the trace has fields that Perfetto does not know")
    print(MessageToJson(trace, preserving_proto_field_name=True))


if __name__ == "__main__":
    main()

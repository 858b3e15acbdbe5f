"""Prints as JSON what pycubexr reads in a CUBE profile: a row a call path and location."""

import json
import sys

from pycubexr import CubexParser


def main() -> None:
    with CubexParser(sys.argv[1]) as cube:
        visits, time, longest, size = (
            cube.get_metric_values(cube.get_metric_by_name(name))
            for name in ("visits", "time", "max_time", "bytes")
        )
        of_mpi = {
            metric.name: cube.get_metric_values(metric)
            for metric in cube.get_metrics()[5:]
        }
        rows = [
            {
                "name": node.region.name,
                "phase": node.parameters.get("phase"),
                "location": location.name,
                "visits": int(visits.location_value(node, location.id)),
                "bytes": int(size.location_value(node, location.id)),
                "max_s": longest.cnode_values(node).astype(float)[location.id],
                "inclusive_s": time.location_value(node, location.id),
                "exclusive_s": time.location_value(
                    node, location.id, convert_to_exclusive=True
                ),
                **{
                    name: float(values.location_value(node, location.id))
                    for name, values in of_mpi.items()
                },
            }
            for node in cube.all_cnodes()
            for location in cube.get_locations()
        ]
    json.dump(rows, sys.stdout)


if __name__ == "__main__":
    main()

# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""formats.py DIRECTORY CLIENT_PID: check the JSON and the metrics that tool-commands saved."""

import json
import re
import sys


def read(name):
    with open(f"{sys.argv[1]}/{name}", encoding="ascii") as file:
        return file.read()


def check(name, passed):
    print(f"{'ok' if passed else 'not ok'} - {name}")


ids = json.loads(read("list.json"))
client = [item for item in ids if item["owner"]["pid"] == int(sys.argv[2])]
check("JSON: list has numbers as numbers",
      [(item["peer"], item["peer_port"]) for item in client] == [("fd77::1", 7174)])
check("JSON: a name is escaped",
      r'a\x1b[2J\x20"\x5c\xff]\x20x' in [item["owner"]["comm"] for item in ids])

failure = json.loads(read("why.json"))[-1]
check("JSON: why has the facts and the sentence",
      (failure["reason"], failure["status"], failure["value"]) == ("bad-command", -22, 999)
      and "999" in failure["message"])
check("JSON: route", json.loads(read("route.json"))["other"] == "10.77.0.254")
check("JSON: addresses",
      "10.77.0.1" in [item["local"] for item in json.loads(read("addresses.json"))])
check("JSON: watch gives a line for each event that its filter takes",
      {json.loads(line)["owner"]["comm"] for line in read("watch.json").splitlines()} == {"actor"})

lines = read("stats.prom").splitlines()
types = dict(line.split()[2:] for line in lines if line.startswith("# TYPE "))
samples = dict(line.split() for line in lines if not line.startswith("#"))
check("Prometheus: each sample is well formed, once, and of a declared metric",
      len(samples) + 2 * len(types) == len(lines)
      and all(re.fullmatch(r'\w+(\{\w+="[\w-]*"(,\w+="[\w.+-]*")*\})?', name)
              and float(value) >= 0 and re.split(r"(_bucket|_sum|_count)?\{", name)[0] in types
              for name, value in samples.items()))

stats = json.loads(read("stats.json"))
check("Prometheus: the counters are those of the JSON",
      stats["reasons"] and all(
          samples[f'hawser_failures_total{{reason="{item["reason"]}"}}'] == str(item["count"])
          for item in stats["reasons"]))
for phase in stats["latency"]:
    label = f'phase="{phase["phase"]}"'
    buckets = [(float(name.split('"')[3]), int(value)) for name, value in samples.items()
               if f"_bucket{{{label}" in name]
    counts = [count for _, count in buckets]
    total = int(samples[f"hawser_setup_seconds_count{{{label}}}"])
    mean = float(samples[f"hawser_setup_seconds_sum{{{label}}}"]) / total
    check(f"Prometheus: the histogram of {phase['phase']} is cumulative, and holds its mean",
          buckets == sorted(buckets) and counts == sorted(counts)
          and buckets[-1] == (float("inf"), total)
          and max((bound for bound, count in buckets if not count), default=0) <= mean
          <= min(bound for bound, count in buckets if count == total))

"""The nodes that a session's layer assignment gives to the CPU, by their names or by their annotations."""

from collections.abc import Iterator, Sequence

from orttui.stats.graph.graph import Graph, Node, text
from orttui.stats.partition.releases import Release
from orttui.stats.session import ANNOTATION_SETTING_NAME, LAYER_SETTING_NAME, LayerRule, SessionSetup


def _by_name(graph: Graph, rules: Sequence[LayerRule]) -> Iterator[Node]:
    """The longest pattern that the name holds wins."""
    rules = sorted(rules, key=lambda rule: -len(rule.pattern.encode(errors="replace")))
    for node in graph.all_nodes():
        if next((rule.is_for_cpu for rule in rules if rule.pattern in node.name), False):
            yield node


def _by_annotation(graph: Graph, rules: Sequence[LayerRule], *, parent_on_cpu: bool = False) -> Iterator[Node]:
    """The first prefix wins, then an exact match. A node that matches neither follows the node that holds its graph."""
    for node in graph.nodes:
        annotation = next((text(entry.value) for entry in node.proto.metadata_props if entry.key == "layer_ann"), "")
        matches = [rule for rule in rules if not rule.is_exact and annotation.startswith(rule.pattern)]
        matches += [rule for rule in rules if rule.pattern == annotation]
        if on_cpu := matches[0].is_for_cpu if matches else parent_on_cpu:
            yield node
        for subgraph in node.subgraphs:
            yield from _by_annotation(subgraph, rules, parent_on_cpu=on_cpu)


def assigned_to_cpu(graph: Graph, setup: SessionSetup, release: Release) -> set[Node]:
    for name, matcher in ((LAYER_SETTING_NAME, _by_name), (ANNOTATION_SETTING_NAME, _by_annotation)):
        if release.knows(name) and (rules := setup.rules(name)):
            return set(matcher(graph, rules))
    return set()

import grimp


def test_no_files_import_each_other_in_a_circle():
    """Imports inside functions and under TYPE_CHECKING count too."""
    graph = grimp.build_graph("hermes_core", "hermes_sdk", cache_dir=None)
    circles = {
        frozenset(back): " imports ".join((module, *back))
        for module in sorted(graph.modules)
        for imported in sorted(graph.find_modules_directly_imported_by(module) - {module})
        if (back := graph.find_shortest_chain(imported, module))
    }
    assert not circles, "\n".join(circles.values())

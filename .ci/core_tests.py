"""A pytest plugin that leaves out Spark, scikit-learn's checks, the benchmarks, the browser and PostgreSQL.

Every other test is a core test, wherever it is kept.
"""

import re

PATHS = re.compile("spark|sklearn|benchmarks")
FIXTURES = {"browser", "postgres", "postgresql", "spark"}


def pytest_ignore_collect(collection_path, config):
    return True if PATHS.search(str(collection_path.relative_to(config.rootpath))) else None


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if not _is_core(item)])
    items[:] = filter(_is_core, items)


def _is_core(item):
    # A test may also name a fixture in a parameter, and ask for it as it runs.
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    return FIXTURES.isdisjoint([*item.fixturenames, *(p for p in parameters if isinstance(p, str))])

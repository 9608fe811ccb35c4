#!/usr/bin/env bash
# Install the lowest version of each dependency that pyproject.toml allows, on Python 3.10, and test the library there.
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-python3.10}
venv=${LOWEST:-.venv/lowest}

if ! "$python" -c "import sys; sys.exit(sys.version_info[:2] != (3, 10))" 2>/dev/null; then
  echo "$python is not Python 3.10. Name one: make lowest PYTHON=/path/to/python3.10" >&2
  exit 1
fi
"$python" -m venv --clear "$venv"
"$venv/bin/pip" install --quiet uv
install=("$venv/bin/uv" pip install --python "$venv/bin/python")
"${install[@]}" --resolution lowest-direct --requirements pyproject.toml --extra train --extra video --extra sim
"${install[@]}" hypothesis pytest

# By default, tests that between them use each of those dependencies.
usual="test/core test/data test/nn test/released
  test/learning/test_training.py::test_a_trained_model_answers_about_new_pictures
  test/learning/test_adapt.py::test_a_new_object_is_learned_from_boxes"
env -u PYTHONPATH PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 "$venv/bin/python" -m pytest ${TESTS:-$usual}

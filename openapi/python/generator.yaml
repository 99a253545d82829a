project_name_override: vicinal-sdk
package_name_override: vicinal_sdk
literal_enums: true
docstrings_on_attributes: true
post_hooks:
  - ruff check --isolated --select I,F401 --fix-only --no-respect-gitignore --no-cache --quiet .
  - ruff format --isolated --no-respect-gitignore --no-cache --quiet .
content_type_overrides:
  image/svg+xml: text/plain

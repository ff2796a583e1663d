site_name: toolwire
site_description: LLM tool calling for every provider, validated at the speed of a JSON parser
strict: true
# Each page is a file, so the built site also opens without a server.
use_directory_urls: false

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: blue grey
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: blue grey

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - tables
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            # The sources and the extension's stub are read, so the site builds without Rust.
            allow_inspection: false
            extensions: [scripts/stub_overloads.py]
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            docstring_section_style: list
            separate_signature: true
            show_signature_annotations: true
            line_length: 80
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false

nav:
  - index.md
  - Guide:
      - guide/install.md
      - guide/first-tool.md
      - guide/streaming.md
      - guide/agent.md
      - guide/backend.md
      - guide/gateway.md
      - guide/local-model.md
      - guide/testing.md
  - Look up:
      - declarations.md
      - providers.md
      - validation.md
      - turns.md
      - conversations.md
      - streams.md
      - model-text.md
      - results.md
      - toolbox.md
      - running.md
      - openapi.md
      - mcp.md
      - frameworks.md
      - cli.md
      - logs.md
      - limits.md
      - performance.md
  - Reference:
      - reference/tools.md
      - reference/validation.md
      - reference/toolbox.md
      - reference/integrations.md
  - architecture.md

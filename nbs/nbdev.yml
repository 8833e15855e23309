project:
  output-dir: _docs

website:
  title: "rotobl"
  site-url: "/"
  description: "Rotation forests and oblique random forests: fast, accurate and readable."
  repo-branch: main
  repo-url: ""

format-links:
  - html
  - format: commonmark
    text: Markdown

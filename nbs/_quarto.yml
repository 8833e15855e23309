project:
  type: website

filters: [links.lua]

format:
  html:
    theme: cosmo
    css: styles.css
    toc: true
    html-math-method: mathml

website:
  navbar:
    background: dark
    search: true
  sidebar:
    style: floating
    collapse-level: 1

metadata-files: [nbdev.yml, sidebar.yml]

project:
  type: website

filters: [pages.lua]

format:
  html:
    theme: default # most others fetch a font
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

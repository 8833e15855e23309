project:
  type: website
  post-render: python -m rotobl.website.search

filters: [pages.lua]

format:
  html:
    theme: default # most others fetch a font
    css: styles.css
    toc: true
    code-overflow: wrap
    html-math-method: mathml
    include-after-body: scrolling.html
    grid:
      body-width: 950px
      margin-width: 220px

website:
  page-navigation: true
  navbar:
    background: dark
    search: true
  sidebar:
    style: floating
    collapse-level: 1

metadata-files: [nbdev.yml, sidebar.yml]

project:
  type: website
  post-render: python -m rotobl.website.search

filters: [pages.lua]

format:
  html:
    theme: default # most others fetch a font
    css: styles.css
    toc: true
    from: markdown-smart # A quoted setting keeps its straight quotes.
    code-overflow: wrap
    html-math-method: mathml
    include-after-body: screens.html
    grid:
      body-width: 950px
      sidebar-width: 240px
      margin-width: 200px
      gutter-width: 1rem

website:
  page-navigation: true
  navbar:
    background: dark
    search: true
  sidebar:
    style: floating
    collapse-level: 1

metadata-files: [nbdev.yml, sidebar.yml]

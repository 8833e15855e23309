-- Mends what nbdev writes, so that the pages and the README read well and need no host.
local on_site = FORMAT:match("html")
local checkout

-- The definition that starts at a line of a module. It ends where the indentation does.
local function definition(module, first)
  checkout = checkout or pandoc.pipe("python", { "-c", "import rotobl; print(rotobl.__path__[0], end='')" }, "")
  local lines, number, indent = {}, 0, nil
  for line in io.lines(checkout .. "/" .. module) do
    number = number + 1
    if number >= first then
      local column = line:find("[^%s)]")
      if indent and column and column <= indent then break end
      indent = indent or column
      lines[#lines + 1] = line:sub(indent)
    end
  end
  return (table.concat(lines, "\n"):gsub("%s+$", ""))
end

-- A reference entry's link to its source becomes the source itself, folded, after the heading.
local function fold_source(blocks)
  for k, block in ipairs(blocks) do
    local link = block.t == "Para" and block.content[1]
    local module, line = (link and link.target or ""):match("/blob/[^/]*/rotobl/(.+%.py)#L(%w+)$")
    if module and tonumber(line) then
      blocks[k] = blocks[k + 1]
      blocks[k + 1] = pandoc.Div({
        pandoc.RawBlock("html", "<details><summary>Source</summary>"),
        pandoc.CodeBlock(definition(module, tonumber(line)), { class = "python" }),
        pandoc.RawBlock("html", "</details>"),
      }, { class = "source" })
    elseif module then
      blocks[k] = pandoc.Plain({})
    end
  end
  return blocks
end

-- Markdown runs a docstring's parameters together. Each line of the form `name : type` starts an item again.
local function list_parameters(blocks)
  for k, block in ipairs(blocks) do
    local title, text = block.t == "Header" and pandoc.utils.stringify(block), blocks[k + 1]
    if (title == "Parameters" or title == "Attributes") and text and text.t == "Para" then
      local lines, items = { pandoc.Inlines({}) }, {}
      for _, word in ipairs(text.content) do
        if word.t == "SoftBreak" then lines[#lines + 1] = pandoc.Inlines({}) else lines[#lines]:insert(word) end
      end
      for _, line in ipairs(lines) do
        if pandoc.utils.stringify(line):match("^[%w_, ]+ : ") then
          items[#items + 1] = { line, { { pandoc.Plain({}) } } }
        elseif #items > 0 then
          local meaning = items[#items][2][1]
          meaning[1] = pandoc.Plain(meaning[1].content .. line .. { pandoc.Space() })
        end
      end
      if #items > 0 then block.level, blocks[k + 1] = 4, pandoc.DefinitionList(items) end
    end
  end
  return blocks
end

-- The README lies one folder above the notebook that it is made from, so its links need that folder's name.
local function from_root(target)
  return (on_site or target:match("^%a+:") or target:match("^#")) and target or "nbs/" .. target
end

-- nbdev links every name that it knows. A private one has no entry, and a plain word such as `run` may mean another thing.
local function misleads(link)
  local name = link.target:match("^/.*#(.+)") and pandoc.utils.stringify(link) or "name_"
  local plain = name:match("^%l+$") and name ~= "compare" and not quarto.doc.input_file:match("reference%.")
  return plain or name:match("^_")
end

local function relink(link)
  if pandoc.utils.stringify(link):match("^%[.*%]%(/.*%)$") then link.content = { link.content[2] } end -- linked twice
  if #link.content == 1 and link.content[1].t == "Code" and misleads(link) then return link.content end
  if link.target:match("^/") and not on_site then return link.content end -- a name's entry is only on the site
  link.target = from_root(link.target):gsub("^/+", "/")
  return link
end

local function repoint(image)
  image.src = from_root(image.src)
  return image
end

-- Signatures spell out what the source calls `Array`.
local function shorten(code)
  code.text = code.text:gsub("numpy%.ndarray%b[]", "Array"):gsub("collections%.abc%.", ""):gsub("typing%.(%u)", "%1")
  code.text = code.text:gsub("__main__%.(%u)", "%1"):gsub(" +# fmt: skip", "")
  return code
end

-- Quarto takes any HTML output for a widget, and fetches scripts for it. Ours are only tables.
local function drop_widget_scripts(meta)
  local kept = pandoc.List()
  for _, include in ipairs(meta["header-includes"] or {}) do
    local fetches = false
    pandoc.Blocks(include):walk({ RawBlock = function(raw) fetches = fetches or raw.text:match("requirejs") end })
    if not fetches then kept:insert(include) end
  end
  meta["header-includes"] = kept
  return meta
end

return { { CodeBlock = shorten, Meta = drop_widget_scripts }, { Blocks = fold_source }, { Blocks = list_parameters }, { Link = relink, Image = repoint } }

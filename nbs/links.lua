-- nbdev links to a hosted site and repository. These rules make the pages and the README work wherever they lie.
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
    local module, line = (link and link.target or ""):match("/blob/.*/(.+%.py)#L(%w+)$")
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

-- The README lies one folder above the notebook that it is made from, so its links need that folder's name.
local function from_root(target)
  return (on_site or target:match("^%a+:") or target:match("^#")) and target or "nbs/" .. target
end

local function relink(link)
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
  return code
end

return { { CodeBlock = shorten }, { Blocks = fold_source }, { Link = relink, Image = repoint } }

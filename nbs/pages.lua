-- Mends what nbdev writes, so that the pages and the README read well and need no host.
local on_site = FORMAT:match("html")

-- The README lies one folder above the notebook that it is made from, so its links need that folder's name.
local function from_root(target)
  return (on_site or target:match("^%a+:") or target:match("^#")) and target or "nbs/" .. target
end

local function relink(link)
  if link.target:match("^/") and not on_site then return link.content end -- a name's entry is only on the site
  link.target = from_root(link.target)
  return link
end

local function repoint(image)
  image.src = from_root(image.src)
  if on_site and not image.attributes["fig-alt"] and #image.caption > 0 then -- Quarto would keep it only as a caption.
    image.attributes["fig-alt"] = pandoc.utils.stringify(image.caption)
  end
  return image
end

-- A note to the formatter means nothing to a reader.
local function tidy(code)
  code.text = code.text:gsub(" +# fmt: skip", "")
  return code
end

-- Printed text wraps to fit the screen. Lines whose columns are aligned keep their shape, and scroll.
local function wrap_printed(div)
  if not (on_site and div.classes:includes("cell-output")) then return nil end
  return div:walk({
    CodeBlock = function(code)
      local lines = pandoc.List()
      for line in code.text:gmatch("([^\n]*)\n?") do
        local aligned = line:match("%S  +%S") and ' class="aligned"' or ""
        lines:insert("<span" .. aligned .. ">" .. line:gsub("&", "&amp;"):gsub("<", "&lt;") .. "</span>")
      end
      return pandoc.RawBlock("html", '<pre class="printed">' .. table.concat(lines, "\n") .. "</pre>")
    end,
  })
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

return { { CodeBlock = tidy, Meta = drop_widget_scripts }, { Div = wrap_printed }, { Link = relink, Image = repoint } }

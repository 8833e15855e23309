-- The README lies one folder above the notebook that it is made from, so its links need that folder's name.
local function from_root(target)
  return (FORMAT:match("html") or target:match("^%a+:") or target:match("^#")) and target or "nbs/" .. target
end

function Link(link)
  link.target = from_root(link.target)
  return link
end

function Image(image)
  image.src = from_root(image.src)
  return image
end

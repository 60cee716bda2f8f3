// Walks the rendered document, and lists its nodes in pre-order.

const MAX_DEPTH = 400;
// The bounds of a side of an icon or a swatch, in CSS pixels. A larger SVG image may have shapes that take clicks.
const [MIN_ICON_SIZE, MAX_ICON_SIZE] = [4, 100];
const MAX_DRAWING_SHAPES = 200;
const LEAF_TAGS = new Set([
  "input",
  "textarea",
  "img",
  "iframe",
  "frame",
  "progress",
  "meter",
  "hr",
  "option",
  "video",
]);
const STRUCTURAL_TAGS = new Set(["form", "fieldset", "iframe", "frame"]);
// The browser draws the content of these itself, and describes it only through the accessibility API.
const UNREADABLE_SELECTOR = "embed, object[data], video[controls], audio[controls], webview, fencedframe, map area";

// The keys in the latest read of the document and in later reads of its parts, one of which a hit test returns.
let listedKeys = new Set();
// Once set, the document stays with the accessibility API, so that its refs keep one source.
let isUnreadable = false;

// An entry is { node, children, hiddenCount }, with the `element` or the `key` that it stands for.
const createEntry = (node, element) => ({ node, element, children: [], hiddenCount: 0 });

const isMergeable = ({ node, children, hiddenCount }) =>
  (node.role === "text" || node.role === "image" || node.role === "group") &&
  !node.states.some((state) => state === "clickable" || state === "focused") &&
  !node.has_unread_content &&
  hiddenCount === 0 &&
  children.every(isMergeable);

const collectNames = ({ node, children }) => (children.length > 0 ? children.flatMap(collectNames) : [node.name]);

// Removes the children of a control or an item that only make up its name.
function mergeChildren(entry) {
  const { node, children } = entry;
  const isCustomButton = node.states.includes("clickable") && children.length === 1 && children[0].node.role === "text";
  const isNamedByContent = isCustomButton || CONTENT_NAMED_ROLES.has(node.role) || ITEM_ROLES.has(node.role);
  if (!isNamedByContent && node.value === undefined) return;
  if (entry.hiddenCount > 0 && ITEM_ROLES.has(node.role)) return;
  const content = children.every(isMergeable) ? children.flatMap(collectNames).filter(Boolean).join(" ") : undefined;
  if (content !== undefined && !node.name && isNamedByContent && content.length < VALUE_LIMIT) node.name = content;
  if (content !== undefined && removeSpaces(node.name + (node.value ?? "")).includes(removeSpaces(content))) {
    Object.assign(entry, { children: [], hiddenCount: 0 });
  } else {
    entry.children = children.filter((child) => child.node.role !== "text" || child.node.name !== node.name);
  }
}

// Whether `entry` only wraps its children, and so needs no node.
function isWrapper({ node, element, children, hiddenCount }, style) {
  if (node.role !== "group" || node.name || node.states.some((state) => state !== "offscreen")) return false;
  if (STRUCTURAL_TAGS.has(getTag(element)) || node.has_unread_content) return false;
  // A positioned element may cover others, and a scroll container is known by the children that it hides.
  if (["fixed", "sticky", "absolute"].includes(style.position) && node.bounds) return false;
  if (hiddenCount > 0 && clipsOverflow(element, style)) return false;
  return (
    children.length <= 1 ||
    style.display === "contents" ||
    style.display === "inline" ||
    /^table-.*-group$/.test(style.display)
  );
}

const measureShorterSide = ({ width, height }) => Math.min(width, height);

// Whether `entry` takes clicks or keys and has no text, as an icon, a swatch or the thumb of a slider does.
function isTextlessControl({ node, element, children, hiddenCount }) {
  const isPicture = ({ node, children }) =>
    node.role === "image" && !node.name && !node.states.includes("clickable") && children.length === 0;
  if (node.name || !children.every(isPicture) || hiddenCount > 0 || !["group", "image"].includes(node.role))
    return false;
  if (isFrame(element) || !(node.states.includes("clickable") || getAttribute(element, "tabindex") === "0"))
    return false;
  const size = measureShorterSide(getRect(element));
  return size >= MIN_ICON_SIZE && size <= MAX_ICON_SIZE;
}

const isDrawing = (element) =>
  getTag(element) === "svg" &&
  measureShorterSide(getRect(element)) > MAX_ICON_SIZE &&
  element.getElementsByTagName("*").length <= MAX_DRAWING_SHAPES;

// A control whose own box is empty is operated through its label, or else at its position.
function computeSubstituteRect(element, role, rect) {
  if ((!COMMAND_ROLES.has(role) && !FIELD_ROLES.has(role)) || unshadow(element).getClientRects().length === 0)
    return rect;
  const labelRect = [...(unshadow(element).labels ?? [])].map(getRect).find(hasArea);
  return labelRect ?? new DOMRect(rect.left, rect.top, Math.max(rect.width, 1), Math.max(rect.height, 1));
}

class TreeWalk {
  constructor(viewport, includesOffscreen, maxNodes) {
    const focusedElements = listElementsWithFocus(viewport);
    Object.assign(this, { viewport, includesOffscreen, maxNodes, focusedElements, nodeCount: 0, isTruncated: false });
    this.transform = new Transform(viewport);
    this.focusPath = new Set(focusedElements.flatMap(listPath));
  }

  // Sets the bounds of `node`, whose rectangle is `rect`.
  addPosition(node, rect, clip) {
    const isInView = overlaps(rect, clip);
    if (!isInView) node.states.push("offscreen");
    if (hasArea(rect)) node.bounds = this.transform.toBounds(isInView ? intersectRects(rect, clip) : rect);
  }

  visitDocument() {
    const [root, { clip }] = [page.documentElement, this.transform];
    const states = [
      page.readyState !== "complete" && "busy",
      this.focusedElements.includes(root) && "focused",
      "focusable",
    ];
    const node = {
      role: "document",
      name: truncate(page.title),
      url: truncate(location.href),
      states: states.filter(Boolean),
    };
    const entry = createEntry(node, root);
    this.addPosition(node, clip, clip);
    // A modal dialog makes the rest of the document inert.
    const isModal = (element) => element instanceof HTMLDialogElement && element.matches(":modal");
    const modal = listPath(getActiveElement()).find(isModal) ?? [...page.querySelectorAll("dialog:modal")].at(-1);
    if (modal) this.visitElement(modal, entry, createClips(clip), 0);
    else this.visitContent(entry, getComputedStyle(root), createClips(clip), 0);
    return entry;
  }

  // The entry of the node `key`, whether or not a read of the document would list it.
  visitRoot(key) {
    const { element, run } = resolveKey(key);
    if (element === page.documentElement && !run) return this.visitDocument();
    const [parent, viewportClip] = [createEntry({}), this.transform.clip];
    const clips = computeClips(run ? run[0] : element, viewportClip);
    this.focusPath.add(element);
    this.root = element;
    if (run) this.visitRun(run, key, parent, getComputedStyle(element), clips.flow);
    else if (
      unshadow(element).checkVisibility() ||
      matches(element, "option") ||
      getComputedStyle(element).display === "contents"
    )
      this.visitElement(element, parent, clips, 0);
    if (parent.children.length === 0) throw createStaleFailure();
    return parent.children[0];
  }

  visitRun(run, key, parent, style, clip) {
    const { text, rect } = measureRun(run, style);
    if (!rect || style.visibility !== "visible") return;
    if (parent.element && !this.includesOffscreen && !overlaps(rect, clip)) return void parent.hiddenCount++;
    const node = { role: "text", name: truncate(text), states: [] };
    if (node.name.length < text.length) node.has_unread_content = true;
    this.addPosition(node, rect, clip);
    parent.children.push({ ...createEntry(node), key });
    this.nodeCount++;
  }

  visitContent(entry, style, clips, depth) {
    const { element } = entry;
    const isClosed = element instanceof HTMLDetailsElement && !element.open;
    let runIndex = 0;
    for (const item of isClosed ? element.querySelectorAll(":scope > summary") : listContent(element)) {
      if (this.nodeCount >= this.maxNodes || depth > MAX_DEPTH) return void (this.isTruncated = true);
      if (Array.isArray(item)) this.visitRun(item, `${getKey(element)}:${runIndex++}`, entry, style, clips.flow);
      else this.visitElement(item, entry, clips, depth + 1);
    }
  }

  visitElement(element, parent, clips, depth) {
    const [tag, viewportClip, hasFocus] = [getTag(element), this.transform.clip, this.focusPath.has(element)];
    if (UNRENDERED_TAGS.has(tag) || tag === "br") return;
    const rect = getRect(element);
    const isOutOfView = (clip) => !this.includesOffscreen && !hasFocus && hasArea(rect) && !overlaps(rect, clip);
    if (isOutOfView(viewportClip) && !hasDescendantInView(element, rect, viewportClip)) return void parent.hiddenCount++;
    const style = getComputedStyle(element);
    const isIgnored = getAttribute(element, "aria-hidden") === "true" || getAttribute(element, "inert") !== null;
    if (style.display === "none" || (isIgnored && !hasFocus)) return;
    if (matches(element, UNREADABLE_SELECTOR)) isUnreadable = true;
    queueProbe(element);

    const [clip, initialCount] = [selectClip(element, style, clips, viewportClip), this.nodeCount];
    const isVisible = style.visibility === "visible";
    const role = isVisible ? getRole(element) : "group";
    const entry = createEntry(
      isVisible ? describeElement(element, role, style, this.includesOffscreen) : { role, name: "", states: [] },
      element,
    );
    if (this.focusedElements.includes(element)) entry.node.states.push("focused");
    if (this.hasListedContent(element, role, style)) {
      this.visitContent(entry, style, computeChildClips(element, style, rect, clip, clips), depth);
    }
    const isEmpty = entry.children.length === 0;
    if (
      isEmpty &&
      (isOutOfView(clip) || (!this.includesOffscreen && !hasFocus && !hasArea(rect) && !overlaps(rect, clip)))
    ) {
      parent.hiddenCount += hasArea(rect) || role !== "group" || entry.hiddenCount > 0;
      return;
    }
    this.completeEntry(entry, style);
    // An element whose own box is empty or out of view has no bounds while some of its children are in view.
    const hasOverflow =
      !(hasArea(rect) && overlaps(rect, clip)) &&
      entry.children.some((child) => !child.node.states.includes("offscreen"));
    if (isVisible && !hasOverflow)
      this.addPosition(entry.node, hasArea(rect) ? rect : computeSubstituteRect(element, role, rect), clip);
    if (element !== this.root && (!isVisible || isWrapper(entry, style))) {
      for (const child of entry.children) parent.children.push(child);
      parent.hiddenCount += entry.hiddenCount;
    } else if (!(role === "image" && getAttribute(element, "alt") === "" && !entry.node.states.includes("clickable"))) {
      parent.children.push(entry);
      this.nodeCount = entry.children.length === 0 ? initialCount + 1 : this.nodeCount + 1;
    }
  }

  hasListedContent(element, role, style) {
    if (isDropDown(element)) return this.includesOffscreen;
    const isGraphic = element instanceof SVGElement && role === "image" && !isDrawing(element);
    return !LEAF_TAGS.has(getTag(element)) && !isGraphic && style.contentVisibility !== "hidden";
  }

  // Derives what depends on the children of `entry`.
  completeEntry(entry, style) {
    const { node, element } = entry;
    if (isEditingHost(element)) {
      // Its value has all its text, and a password's text must appear nowhere else.
      const listControls = (child) =>
        COMMAND_ROLES.has(child.node.role) ? [child] : child.children.flatMap(listControls);
      Object.assign(entry, {
        children: node.value === undefined ? [] : entry.children.flatMap(listControls),
        hiddenCount: 0,
      });
    } else if (
      node.role === "group" &&
      !node.name &&
      style.visibility === "visible" &&
      getAttribute(element, "class")
    ) {
      node.name = truncate(
        collapseSpaces(readGeneratedText(element, "::before") + readGeneratedText(element, "::after")),
      );
      if (node.name && entry.children.length === 0 && !node.states.includes("clickable")) node.role = "text";
    }
    if (isFrame(element)) node.has_unread_content = true;
    if (isTextlessControl(entry)) node.role = "button";
    mergeChildren(entry);
    if (node.role !== "group" || node.states.length > 0) {
      addIdentifiers(
        node,
        element,
        entry.children.some((child) => /[\p{L}\p{N}]/u.test(child.node.name)),
      );
    }
  }

  // Appends the nodes of `entry` to those of `result`.
  flatten(entry, depth, result) {
    const { node, element } = entry;
    Object.assign(node, { key: entry.key ?? getKey(element), depth, hidden_children: entry.hiddenCount || undefined });
    listedKeys.add(node.key);
    if (frameIds.has(element)) {
      const viewport = computeFrameViewport(this.viewport, node.key);
      result.frames.push({ index: result.nodes.length, frameId: frameIds.get(element), viewport });
    }
    result.nodes.push(node);
    for (const child of entry.children) this.flatten(child, depth + 1, result);
    return result;
  }
}

function readTree(viewport, rootKey, includesOffscreen, maxNodes) {
  if (!page.documentElement) throw new Failure("APP_UNRESPONSIVE", "the document is still empty");
  const checkReadable = () => {
    if (isUnreadable && !rootKey)
      throw new Failure("NOT_SUPPORTED", "the page has content that only the browser can describe");
  };
  isUnreadable ||= !/html/.test(page.contentType) || page.querySelector(UNREADABLE_SELECTOR) !== null;
  checkReadable();
  if (visualViewport.scale !== 1) throw new Failure("NOT_SUPPORTED", "the page is zoomed by a pinch");
  if (!rootKey) listedKeys = new Set();
  const walk = new TreeWalk(viewport, includesOffscreen, maxNodes);
  const result = walk.flatten(rootKey ? walk.visitRoot(rootKey) : walk.visitDocument(), 0, { nodes: [], frames: [] });
  checkReadable();
  return { ...result, isTruncated: walk.isTruncated, needsProbe: unprobed.size > 0 };
}

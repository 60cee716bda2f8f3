// Rectangles, clipping, and the mapping between a frame's CSS pixels and window coordinates.
//
// A viewport is { x, y, width, clip, focus }: the frame's origin, width and visible part in window coordinates, and
// whether its active element has the focus ("actual": if the document has it; "latent": once the window is activated).

const EMPTY_RECT = { left: -1e9, top: -1e9, right: -1e9, bottom: -1e9 };

const getRect = (element) => unshadow(element).getBoundingClientRect();
const hasArea = (rect) => rect.right > rect.left && rect.bottom > rect.top;
const containsPoint = (rect, [x, y]) => x >= rect.left && x < rect.right && y >= rect.top && y < rect.bottom;
const overlaps = (rect, clip) =>
  rect.top < clip.bottom && rect.bottom > clip.top && rect.left < clip.right && rect.right > clip.left && hasArea(clip);

const intersectRects = (a, b) => ({
  left: Math.max(a.left, b.left),
  top: Math.max(a.top, b.top),
  right: Math.min(a.right, b.right),
  bottom: Math.min(a.bottom, b.bottom),
});

const uniteRects = (a, b) => ({
  left: Math.min(a.left, b.left),
  top: Math.min(a.top, b.top),
  right: Math.max(a.right, b.right),
  bottom: Math.max(a.bottom, b.bottom),
});

class Transform {
  constructor({ x, y, width, clip }) {
    // `innerWidth` is rounded, so the exact ratio is preferred where it fits.
    const ratio = innerWidth > 0 && width > 0 ? width / innerWidth : devicePixelRatio;
    Object.assign(this, { x, y, scale: Math.abs(ratio / devicePixelRatio - 1) < 0.02 ? devicePixelRatio : ratio });
    const [left, top] = this.toFramePoint([clip.left, clip.top]);
    const [right, bottom] = this.toFramePoint([clip.right, clip.bottom]);
    this.clip = { left, top, right, bottom };
  }

  toFramePoint([x, y]) {
    return [(x - this.x) / this.scale, (y - this.y) / this.scale];
  }

  toWindowPoint([x, y]) {
    return [this.x + x * this.scale, this.y + y * this.scale];
  }

  toWindowRect(rect) {
    const [left, top] = this.toWindowPoint([rect.left, rect.top]);
    const [right, bottom] = this.toWindowPoint([rect.right, rect.bottom]);
    return { left, top, right, bottom };
  }

  // The enclosing rectangle, in the serialized form of `WindowRect`.
  toBounds(rect) {
    const { left, top, right, bottom } = this.toWindowRect(rect);
    const [x, y] = [Math.floor(left + 0.001), Math.floor(top + 0.001)];
    return { origin: [x, y], size: [Math.ceil(right - 0.001) - x, Math.ceil(bottom - 0.001) - y] };
  }
}

// `clips` has the clip for each way in which an element can be positioned.
const createClips = (clip) => ({ flow: clip, absolute: clip, fixed: clip });

function selectClip(element, style, clips, viewportClip) {
  if (style.position !== "fixed" && style.position !== "absolute") return clips.flow;
  return matches(element, ":modal, :popover-open, :fullscreen") ? viewportClip : clips[style.position];
}

function clipsOverflow(element, style) {
  if (style.overflow === "visible" || style.display === "inline" || style.display === "contents") return false;
  // The overflow of these applies to the viewport.
  const root = page.documentElement;
  return element !== root && !(element === page.body && getComputedStyle(root).overflow === "visible");
}

// The clips for the children of `element`, which has `rect` and is itself clipped to `clip`.
function computeChildClips(element, style, rect, clip, clips) {
  let flow = clip;
  if (clipsOverflow(element, style)) {
    flow = intersectRects(clip, rect);
    if (style.overflowX === "visible") Object.assign(flow, { left: clip.left, right: clip.right });
    if (style.overflowY === "visible") Object.assign(flow, { top: clip.top, bottom: clip.bottom });
  }
  if (flow === clips.absolute && flow === clips.fixed && flow === clips.flow) return clips;
  if (style.transform !== "none") return createClips(flow);
  return { flow, absolute: style.position === "static" ? clips.absolute : flow, fixed: clips.fixed };
}

// The clips that apply to `element`.
function computeClips(element, viewportClip) {
  return listPath(getParent(element)).reduceRight((clips, ancestor) => {
    const style = getComputedStyle(ancestor);
    const clip = selectClip(ancestor, style, clips, viewportClip);
    return computeChildClips(ancestor, style, getRect(ancestor), clip, clips);
  }, createClips(viewportClip));
}

const computeClip = (element, viewportClip) =>
  selectClip(element, getComputedStyle(element), computeClips(element, viewportClip), viewportClip);

const listElementsWithFocus = ({ focus }) =>
  focus === "latent" || (focus === "actual" && page.hasFocus()) ? listFocusedElements() : [];

// The viewport of the frame that the element `key` contains.
function computeFrameViewport(viewport, key) {
  const [element, transform] = [resolveElement(key), new Transform(viewport)];
  const [rect, style] = [getRect(element), getComputedStyle(element)];
  const scale = element.offsetWidth > 0 ? rect.width / element.offsetWidth : 1;
  const getInset = (side) =>
    (parseFloat(style[`border${side}Width`]) + parseFloat(style[`padding${side}`])) * scale || 0;
  const content = {
    left: rect.left + getInset("Left"),
    top: rect.top + getInset("Top"),
    right: rect.right - getInset("Right"),
    bottom: rect.bottom - getInset("Bottom"),
  };
  const visible = intersectRects(content, computeClip(element, transform.clip));
  const { left, top, right } = transform.toWindowRect(content);
  const focus = listElementsWithFocus(viewport).includes(element) ? "latent" : "none";
  return {
    x: left,
    y: top,
    width: right - left,
    clip: hasArea(visible) ? transform.toWindowRect(visible) : EMPTY_RECT,
    focus,
  };
}

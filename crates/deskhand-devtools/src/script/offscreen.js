// Decides whether a read may skip an element that is out of view. Measuring its descendants is most of the time of a
// read, so that is not repeated for an element that enclosed them all and has neither changed nor moved since.

// The rectangle that each such element had, and the ancestors of those elements.
let enclosingRects = new WeakMap();
let enclosingAncestors = new WeakSet();

function discardChangedRects(records) {
  for (const { type, target } of records) {
    // An attribute of an ancestor may restyle any descendant.
    if (type === "attributes" && enclosingAncestors.has(target))
      [enclosingRects, enclosingAncestors] = [new WeakMap(), new WeakSet()];
    for (let current = target; current; current = getParent(current)) enclosingRects.delete(current);
  }
}

new MutationObserver(discardChangedRects).observe(document, { subtree: true, childList: true, attributes: true });

const encloses = (outer, inner) =>
  inner.left >= outer.left && inner.right <= outer.right && inner.top >= outer.top && inner.bottom <= outer.bottom;

// A positioned descendant can be in view although `element`, which has `rect`, is not.
function hasDescendantInView(element, rect, viewportClip) {
  const knownRect = enclosingRects.get(element);
  if (knownRect && encloses(knownRect, rect) && encloses(rect, knownRect)) return false;
  // A change inside a shadow root is not observed, and a descendant without a box may get one by a style rule alone.
  let isEnclosing = unshadow(element).getRootNode() === document;
  const pending = [element];
  for (let current; (current = pending.pop());) {
    if (current !== element && getTag(current) !== "br") {
      const ownRect = getRect(current);
      if (overlaps(ownRect, viewportClip)) return true;
      isEnclosing &&= hasArea(ownRect) && encloses(rect, ownRect);
    }
    if (current instanceof HTMLSlotElement) pending.push(...current.assignedElements());
    const shadowRoot = getShadowRoot(current);
    isEnclosing &&= !shadowRoot;
    const parent = unshadow(shadowRoot ?? current);
    for (let child = parent.firstElementChild; child; child = unshadow(child).nextElementSibling) pending.push(child);
  }
  if (isEnclosing) {
    const { left, top, right, bottom } = rect;
    enclosingRects.set(element, { left, top, right, bottom });
    for (let parent = getParent(element); parent && !enclosingAncestors.has(parent); parent = getParent(parent))
      enclosingAncestors.add(parent);
  }
  return false;
}

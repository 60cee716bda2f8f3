// What the browser reports about elements on request; see probe.rs. Each element is probed when a read first visits it.

const clickListeners = new WeakSet();
const frameIds = new WeakMap();
// The state in which each element was last probed.
const probedStates = new WeakMap();
const unprobed = new Set();

// A value that changes when `element` may have got a shadow root or a new frame.
function getProbeState(element) {
  if (isFrame(element)) return element.contentWindow;
  if (getTag(element).includes("-")) return matches(element, ":defined");
  return unshadow(element).firstChild ? "parent" : hasArea(getRect(element));
}

function queueProbe(element) {
  const isBuiltIn = matches(element, "input, textarea, select, option, button, a[href], br, hr, progress, meter");
  if (isBuiltIn) return;
  if (!probedStates.has(element) || probedStates.get(element) !== getProbeState(element)) unprobed.add(element);
}

function takeUnprobed() {
  const batch = [...unprobed];
  unprobed.clear();
  return batch;
}

// Returns whether any of `findings` and `shadowRoots` about the elements in `batch` is new.
function recordProbe(batch, findings, ...shadowRoots) {
  let hasChanged = false;
  for (const element of batch) probedStates.set(element, getProbeState(element));
  for (const { index, hasListener, frameId } of findings) {
    const element = batch[index];
    hasChanged ||= (hasListener && !clickListeners.has(element)) || isFrame(element);
    if (hasListener) clickListeners.add(element);
    if (frameId && isFrame(element)) frameIds.set(element, frameId);
  }
  // A frame that was being created or moved to another process had no id yet.
  for (const element of batch) if (isFrame(element) && !frameIds.has(element)) probedStates.delete(element);
  for (const root of shadowRoots.filter((root) => !closedShadowRoots.has(root.host))) {
    closedShadowRoots.set(root.host, root);
    hasChanged = true;
  }
  return hasChanged;
}

// The object whose methods the provider calls.

const functions = {
  acceptsInsertion,
  assignValue,
  blur,
  checkFocus,
  click,
  computeFrameViewport,
  endsWithCaret,
  expandsOnClick,
  focus,
  hasFocus: () => page.hasFocus(),
  hasOverlayAnimation,
  hitTest,
  isOption,
  isVisible: () => page.visibilityState === "visible",
  listClickPoints,
  listWheelPoints,
  markUnreadable: () => void (isUnreadable = true),
  offerPaste,
  prepareEntry,
  readDetails,
  readText,
  readTree,
  scrollIntoView,
  selectOption,
  selectText,
  testFramePoints,
  toFramePoint: (viewport, point) => new Transform(viewport).toFramePoint(point),
};

// `JSON.stringify` escapes only unpaired surrogates, which a Rust string cannot hold.
const toJson = (value) =>
  JSON.stringify(value).replace(/\\(?:\\|ud[89a-f]..)/g, (escape) => (escape.length > 2 ? "\ufffd" : escape));

return {
  // Returns a `ScriptResult`.
  callAsJson(name, values) {
    try {
      return toJson({ value: functions[name](...values) ?? null });
    } catch (error) {
      if (error instanceof Failure) return toJson({ error: { code: error.code, message: error.message } });
      throw error;
    }
  },
  findFileInput: (key) => [findFileInput(resolveKey(key).element)].find((input) => input && !isDisabled(input)),
  getDocument: () => document,
  recordProbe,
  takeUnprobed,
  waitForRendering,
};

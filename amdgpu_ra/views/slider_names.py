"""Names sliders for screen readers. ipywidgets draws a slider's label but does not attach it."""

import anywidget


class SliderNames(anywidget.AnyWidget):
    """Shows nothing. Among a `VBox`'s children, it names every slider in that box."""

    _esm = """
    export default {
      render({ el }) {
        function name() {
          const box = el.closest(".widget-vbox");
          if (!box) return;
          // Views are made in no set order, so a slider may be yet to come.
          changes.observe(box, { childList: true, subtree: true });
          for (const handle of box.querySelectorAll("[role=slider]")) {
            const label = handle.closest(".widget-slider").querySelector("label");
            handle.setAttribute("aria-label", label.textContent);
          }
        }
        const [attached, changes] = [new ResizeObserver(name), new MutationObserver(name)];
        attached.observe(el);
        return () => [attached, changes].forEach((each) => each.disconnect());
      },
    };
    """

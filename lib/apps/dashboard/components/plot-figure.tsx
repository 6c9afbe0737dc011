import { useLayoutEffect, useRef } from 'preact/hooks';

interface PlotFigureProps {
  /** Describes the chart to a screen reader. */
  label: string;
  renderPlot: (width: number) => SVGElement | HTMLElement;
}

/** Renders an Observable Plot at the width of its container, and again whenever that width changes. */
export function PlotFigure({ label, renderPlot }: PlotFigureProps) {
  const containerRef = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const container = containerRef.current!;
    let renderedWidth = 0;
    function render(): void {
      if (container.clientWidth === renderedWidth) return;
      renderedWidth = container.clientWidth;
      const figure = renderPlot(renderedWidth);
      // The content security policy forbids Plot's inline style sheet. style.css has the rules that it needs.
      figure.querySelector('style')?.remove();
      figure.setAttribute('aria-hidden', 'true');
      container.replaceChildren(figure);
    }
    render();
    const observer = new ResizeObserver(() => requestAnimationFrame(render));
    observer.observe(container);
    // A ResizeObserver does not report the width of a printed page.
    const printQuery = matchMedia('print');
    printQuery.addEventListener('change', render);
    return () => {
      observer.disconnect();
      printQuery.removeEventListener('change', render);
    };
  });
  return <div ref={containerRef} class="plot" role="img" aria-label={label} />;
}

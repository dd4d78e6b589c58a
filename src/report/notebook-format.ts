// Jupyter's file format, for the notebooks of `run` and `ask`.

export function notebook(cells: object[], python: string | undefined): object {
  return {
    nbformat: 4,
    nbformat_minor: 5,
    metadata: {
      kernelspec: { name: "python3", display_name: "Python 3", language: "python" },
      language_info: { name: "python", version: python },
    },
    cells: cells.map((cell, index) => ({ id: `cell-${index}`, ...cell })),
  };
}

export function markdown(source: string): object {
  return { cell_type: "markdown", metadata: {}, source };
}

export function code(source: string, count: number | null = null, outputs: object[] = [], metadata = {}): object {
  return { cell_type: "code", execution_count: count, metadata, source, outputs };
}

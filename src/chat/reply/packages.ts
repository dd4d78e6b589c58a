const SAME_NAME = `
  accelerate albumentations arch catboost dask datasets dill duckdb einops evaluate fastai gensim h5py holidays
  hyperopt imageio jax joblib keras kornia librosa lifelines lightgbm lightning lxml matplotlib mlxtend monai networkx
  ngboost nibabel nltk numba numpy openpyxl optuna pandas peft plotly polars prophet psutil pyarrow pycocotools pydicom
  rapidfuzz rdkit requests scipy seaborn sentencepiece shap shapely sktime soundfile spacy statsmodels sympy tabulate
  tensorflow tifffile timm tokenizers torch torchaudio torchmetrics torchvision tqdm transformers tsfresh ultralytics
  xarray xgboost xlrd`;

/** The package that gives each well-known import. A name that is not here is never guessed: anyone can register one. */
export const PACKAGE_OF_IMPORT: ReadonlyMap<string, string> = new Map([
  ...SAME_NAME.trim()
    .split(/\s+/)
    .map((name) => [name, name] as const),
  ...Object.entries({
    bs4: "beautifulsoup4",
    category_encoders: "category-encoders",
    cv2: "opencv-python-headless",
    dateutil: "python-dateutil",
    feature_engine: "feature-engine",
    imblearn: "imbalanced-learn",
    PIL: "pillow",
    pytorch_lightning: "pytorch-lightning",
    segmentation_models_pytorch: "segmentation-models-pytorch",
    sentence_transformers: "sentence-transformers",
    skimage: "scikit-image",
    sklearn: "scikit-learn",
    skopt: "scikit-optimize",
    umap: "umap-learn",
    yaml: "pyyaml",
  }),
]);

const PIP = /^[ \t]*(?:[#$!%][ \t]*){0,2}(?:uv |python[\d.]* -m )?pip3? install\b(.*)$/gm;
const TAKES_A_VALUE =
  /^(-[ifrect]|--(index-url|extra-index-url|find-links|requirement|editable|constraint|target|trusted-host|no-binary|only-binary))$/;

/** What the `pip install` lines in some code name. Options are dropped; whether a name may be installed is not judged. */
export function installsIn(code: string): string[] {
  return [...code.replace(/\\\n/g, " ").matchAll(PIP)].flatMap(([, rest = ""]) => {
    const command = rest.replace(/(\s#|&&|\|\||\s\d?>|;\s).*/, "");
    const words = [...command.matchAll(/"([^"]*)"|'([^']*)'|\S+/g)].map((match) => match[1] ?? match[2] ?? match[0]);
    return words
      .filter((word, index) => !word.startsWith("-") && !TAKES_A_VALUE.test(words[index - 1] ?? ""))
      .map((word) => word.replace(/^[\w.-]+/, (name) => PACKAGE_OF_IMPORT.get(name) ?? name));
  });
}

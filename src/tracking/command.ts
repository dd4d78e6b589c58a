/** No telemetry, no fetching of catalogues, and no job runner, which would hold a gigabyte. */
export const SERVER_ENV = {
  MLFLOW_DISABLE_TELEMETRY: "true",
  DO_NOT_TRACK: "true",
  MLFLOW_MODEL_CATALOG_URI: "",
  MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false",
  PYTHONUTF8: "1",
};

export const SERVER_REQUIREMENTS = ["mlflow"];

/** The arguments of `mlflow` for a server on loopback whose store is its working folder. */
export function serverArguments(port: string): string[] {
  return [
    "server",
    "--host=127.0.0.1",
    "--port",
    port,
    "--workers=1",
    "--backend-store-uri=sqlite:///mlflow.db",
    "--artifacts-destination=./artifacts",
    "--uvicorn-opts=--no-access-log",
  ];
}

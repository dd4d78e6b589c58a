export const FILE_LIMITS = {
  files: 500_000,
  /** Each is read into memory whole. */
  fileBytes: 200e6,
  bytes: 100e9,
} as const;

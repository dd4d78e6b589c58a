/** How far a model's predictions move when a column is shuffled, as a share of the moves of all columns. */
export interface Importance {
  name: string;
  share: number;
}

/** What a person would look at next in a scored attempt. All of it is fit for the model to read, under the run's `--share`. */
export interface Facts {
  /** The seconds of one fold. */
  fit: number;
  predict: number;
  /** The leading input columns, the largest first. Empty where measuring would have taken too long. */
  importances: Importance[];
  /** The columns that its `features` added, on the same scale. */
  added: Importance[];
  /** A phrase for each of the classes that `weakest` leaves out, and for each of the worst rows. */
  classes: string[];
  worst: string[];
}

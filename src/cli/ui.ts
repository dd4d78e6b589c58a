export async function ui(_named: string | undefined, _given: Record<string, unknown>): Promise<number> {
  return 2;
}

export async function submit(_named: string, _given: Record<string, unknown>): Promise<number> {
  return 2;
}

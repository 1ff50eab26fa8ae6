/**
 * Writes to a child's stdin, or closes it if there is no data. A child that has stopped reading is no error here, since
 * its exit code tells why; Bun reports it by throwing or by rejecting, as the timing has it.
 */
export async function feed(stdin: Bun.FileSink, data?: string | Uint8Array): Promise<void> {
  const steps = data === undefined ? [() => stdin.end()] : [() => stdin.write(data), () => stdin.flush()];
  await Promise.allSettled(steps.map(async (step) => step()));
}

/** Gives a child all of its input. */
export async function feedAll(stdin: Bun.FileSink, data: string | Uint8Array | undefined): Promise<void> {
  if (data) await feed(stdin, data);
  await feed(stdin);
}

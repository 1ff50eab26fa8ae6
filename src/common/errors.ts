/** `usage` exits 2; the others exit 1. A refusal changed nothing. */
export type ErrorKind = "usage" | "refused" | "failed";

export interface ErrorParts {
  /** Indented lines under the message, such as file names or a program's output. */
  details?: string[];
  /** What to do next. */
  hint?: string;
  /** A name for callers that handle this error in particular. */
  code?: string;
}

export interface ErrorData extends ErrorParts {
  kind: ErrorKind;
  message: string;
}

/** An error meant for the user: it names the cause, and the next step. */
export class LazyError extends Error {
  constructor(readonly data: ErrorData) {
    super(data.message);
  }
}

export const usage = (message: string, parts?: ErrorParts): LazyError =>
  new LazyError({ kind: "usage", message, ...parts });
export const refused = (message: string, parts?: ErrorParts): LazyError =>
  new LazyError({ kind: "refused", message, ...parts });
export const failed = (message: string, parts?: ErrorParts): LazyError =>
  new LazyError({ kind: "failed", message, ...parts });

/** The `code` of a LazyError, or of a system error such as ENOENT. */
export function errorCode(error: unknown): string | undefined {
  if (error instanceof LazyError) return error.data.code;
  return error instanceof Error && "code" in error ? String(error.code) : undefined;
}

/** Any thrown value, in the form that crosses a socket. */
export function errorData(error: unknown): ErrorData {
  if (error instanceof LazyError) return error.data;
  const message = error instanceof Error ? error.message : String(error);
  if (/ENOSPC|EDQUOT|SQLITE_FULL|SQLITE_IOERR_SHMSIZE|No space left/.test(`${errorCode(error)} ${message}`)) {
    return {
      kind: "failed",
      code: "disk-full",
      message: "the disk is full",
      details: [message],
      hint: "Free some space and try again.",
    };
  }
  return { kind: "failed", message };
}

/** The message, details and hint as plain lines. */
export function errorText(error: unknown): string {
  const { message, details = [], hint } = errorData(error);
  return [message, ...details.map((line) => `  ${line}`), ...(hint ? [hint] : [])].join("\n");
}

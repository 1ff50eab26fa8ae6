export interface Mount {
  Type: string;
  Source?: string;
  Target: string;
  ReadOnly?: boolean;
  [field: string]: unknown;
}

/** The fields that lazy sets itself are named; `run_args` add others of the Engine API. */
export interface HostConfig {
  Mounts?: Mount[];
  NetworkMode?: string;
  Init?: boolean;
  CapAdd?: string[];
  CapDrop?: string[];
  SecurityOpt?: string[];
  [field: string]: unknown;
}

/** The body of `POST /containers/create`. */
export interface ContainerBody {
  Image: string;
  Entrypoint?: string[];
  Cmd?: string[];
  User?: string;
  WorkingDir?: string;
  Env?: string[];
  Labels?: Record<string, string>;
  HostConfig: HostConfig;
  [field: string]: unknown;
}

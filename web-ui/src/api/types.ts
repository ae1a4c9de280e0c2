/** Short names for the generated types. */

import type { components, paths } from "./schema";

type Schemas = components["schemas"];

type LogQuery = NonNullable<paths["/api/v1/jobs/{id}/logs"]["get"]["parameters"]["query"]>;

export type BatchRequest = Schemas["BatchRequest"];
export type Checkpoint = Schemas["Checkpoint"];
export type CommunicationMatrix = Schemas["CommunicationMatrix"];
export type Host = Schemas["Host"];
export type HostState = Schemas["HostState"];
export type Job = Schemas["Job"];
export type JobEvent = Schemas["Event"];
export type JobFile = Schemas["File"];
export type JobSpec = Schemas["JobSpec"];
export type JobState = Schemas["JobState"];
export type Limits = Schemas["Limits"];
export type Me = Schemas["Token"];
export type Prediction = Schemas["Prediction"];
export type Preview = Schemas["DryRun"];
export type Problem = Schemas["Problem"];
export type RegionReport = Schemas["RegionReport"];
export type Report = Schemas["Report"];
export type Resume = Schemas["Resume"];
export type SetAsideJob = Schemas["SetAsideJob"];
export type Share = Schemas["Share"];
export type SpeedupPoint = Schemas["SpeedupPoint"];
export type Storage = Schemas["Storage"];
export type Stream = NonNullable<LogQuery["stream"]>;
export type TimeSplit = Schemas["TimeSplit"];
export type UploadCheck = Schemas["UploadCheck"];
export type UserStorage = Schemas["UserStorage"];

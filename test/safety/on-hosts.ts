import { RESENDING } from "../hosts/drivers.ts";

/** Each case with a host's name and driver. Hosts share the engine, so without FUZZ_RUNS they take the cases in turn. */
export function onHosts(cases) {
  const hosts = Object.entries(RESENDING);
  return cases.flatMap((one, index) =>
    (process.env.FUZZ_RUNS ? hosts : [hosts[(index + (index >> 2)) % hosts.length]]).map((host) => [...one, ...host]),
  );
}

import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

function asRoot(program, ...args) {
  if (process.getuid() === 0) execFileSync(program, args);
  else execFileSync("sudo", [program, ...args]);
}

/** Mounts a file system of this many megabytes, which can really be filled. */
export function smallDisk(folder, megabytes) {
  mkdirSync(folder, { recursive: true });
  asRoot("mount", "-t", "tmpfs", "-o", `size=${megabytes}m,mode=777`, "tmpfs", folder);
  const filler = join(folder, "filler");
  return {
    folder,
    fill() {
      try {
        writeFileSync(filler, Buffer.alloc(megabytes * 2 ** 20));
      } catch (error) {
        if (error.code !== "ENOSPC") throw error;
      }
    },
    free: () => rmSync(filler, { force: true }),
    unmount: () => asRoot("umount", "--lazy", folder),
  };
}

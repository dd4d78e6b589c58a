export { signIn as login } from "./launch.ts";

import { HOUR } from "../system/clock.ts";

/** For this long after posting a comment, editing a phrase into it is asking. */
export const EDIT_WINDOW = HOUR;

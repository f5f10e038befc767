// The scripted agent borrows these from Antigravity, so that its faults also work behind the `agy` adapter.

export const QUESTION_ID_PREFIX = "interaction_";
export const SIGN_IN_TEXT = "Open the following link to authenticate the ACP server: ";
export const QUOTA_TEXT = "Usage Limit Reached\n\nYou have reached your current quota for this period.";

export const EXIT = { ok: 0, refused: 1, misused: 2, unavailable: 3 } as const

export const field = (name, type, more = {}) => ({ name, type, ...more });
export const record = (name, ...fields) => ({ type: 'record', name, fields });
export const enumOf = (name, symbols, more = {}) => ({ type: 'enum', name, symbols, ...more });
export const logical = (type, logicalType, more = {}) => ({ type, logicalType, ...more });

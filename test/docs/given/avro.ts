export declare const Bill: string, Currency: string, Money: string, Refund: string;
export declare const parcelProto: string, moneyProto: string;
